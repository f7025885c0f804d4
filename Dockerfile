ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /src
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY tsconfig.json ./
COPY hack/build.js hack/notices.js hack/
COPY src src
RUN npm run build

FROM ${BASE}
COPY --from=build /src/dist /app
# Otherwise each of V8's compiler threads keeps memory of its own, about 8 MiB in all.
ENV MALLOC_ARENA_MAX=1
USER 65532:65532
# V8 sizes its heap and compiles for throughput, but a controller mostly waits. The first four flags keep the heap small.
# The last two skip early full collections, and the costliest compiler. docs/performance.md has what they save.
ENTRYPOINT ["node", "--max-semi-space-size=2", "--no-parallel-scavenge", "--heap-growing-percent=30", "--no-allocation-site-pretenuring", "--initial-old-space-size=20", "--max-opt=2", "/app/endpointer.mjs"]
CMD ["run"]
