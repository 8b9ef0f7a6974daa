# From the repository's root: docker build -f deploy/Dockerfile -t twinroute .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /out/twinroute ./cmd/twinroute && mkdir /out/state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/twinroute /usr/local/bin/twinroute
COPY --from=build --chown=65532:65532 /out/state /var/lib/twinroute
USER 65532:65532
ENV PATH=/usr/local/bin
ENV TWINROUTE_STORE_PATH=/var/lib/twinroute/twinroute.db
VOLUME /var/lib/twinroute
EXPOSE 9340
ENTRYPOINT ["twinroute"]
CMD ["run", "--config", "/etc/twinroute/twinroute.yaml"]
