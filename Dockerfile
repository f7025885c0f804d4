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
ENTRYPOINT ["node", "/app/endpointer.mjs"]
CMD ["run"]
