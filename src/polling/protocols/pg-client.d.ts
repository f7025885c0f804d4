// The package's main entry chooses its client by the environment, so postgres.ts imports the client's own file.
declare module 'pg/lib/client.js' {
  import { Client } from 'pg';

  export default class extends Client {
    getStartupConf(): Record<string, string | undefined>;
  }
}
