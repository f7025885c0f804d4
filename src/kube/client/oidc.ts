import type { User } from '@kubernetes/client-node';

interface AuthProvider {
  readonly name?: string;
  readonly config?: { readonly 'id-token'?: string } | null;
}

/**
 * Turns `auth-provider: oidc` into its ID token. Refreshing is left to kubectl: an issuer may replace the
 * refresh token, and the new one would then have to be written into the kubeconfig.
 */
export function withIdToken(user: User): User {
  const provider = user.authProvider as AuthProvider | null | undefined;
  if (provider?.name !== 'oidc') return user;
  const token = provider.config?.['id-token'];
  if (!user.token && (!token || hasExpired(token))) {
    throw new Error(
      `the OIDC id-token in the kubeconfig ${token ? 'has expired' : 'is missing'}. ` +
        'Run `kubectl version` in this context to refresh it, or use an exec plugin such as kubelogin.',
    );
  }
  return { ...user, authProvider: undefined, token: user.token || token };
}

function hasExpired(token: string): boolean {
  try {
    const { exp } = JSON.parse(Buffer.from(token.split('.')[1] ?? '', 'base64url').toString()) as {
      exp: number;
    };
    return exp * 1000 < Date.now();
  } catch {
    // A token that is no JWT is sent as it is, and the API server decides whether it is valid.
    return false;
  }
}
