FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY . .
# Node 24 has its own SQLite, so the optional driver is left out and nothing is compiled.
RUN npm run build && npm prune --omit=dev --omit=optional --ignore-scripts

FROM node:24-slim
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
RUN ln -s /app/dist/cli/main.js /usr/local/bin/throughline && install -d -o node -g node -m 700 /data
USER node
ENV THROUGHLINE_HOME=/data
VOLUME /data
EXPOSE 4747
HEALTHCHECK --interval=10s CMD ["node", "-e", "fetch('http://127.0.0.1:4747/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["throughline"]
CMD ["serve", "--host", "0.0.0.0"]
