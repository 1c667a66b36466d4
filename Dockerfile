FROM golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -pgo=cmd/toolbooth/dist.pgo -o /toolbooth \
    -ldflags "-s -w -X github.com/toolbooth/toolbooth/internal/api/version.stamped=$VERSION" ./cmd/toolbooth

FROM debian:trixie-slim
# PostgreSQL is the embedded database, and has the programs that backup and restore use.
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates curl postgresql \
    && rm -rf /var/lib/apt/lists/* /var/lib/postgresql/* \
    && useradd --uid 10001 --home-dir /data --no-create-home toolbooth \
    && install -d -o toolbooth -g toolbooth -m 700 /data
COPY --from=build /toolbooth /usr/local/bin/toolbooth
USER 10001
ENV TOOLBOOTH_DATA_DIR=/data TOOLBOOTH_ADDR=0.0.0.0:8080 TOOLBOOTH_PUBLIC_URL=http://localhost:8080
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["toolbooth"]
CMD ["serve"]
