# From the repository's root: docker build -f deploy/Dockerfile -t weir .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /weir ./cmd/weir && mkdir /state

FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /weir /usr/local/bin/weir
COPY --from=build --chown=65532:65532 /state /var/lib/weir
USER 65532:65532
# Listening beyond loopback needs a token: set WEIR_TOKEN or WEIR_TOKEN_FILE.
ENV WEIR_LISTEN=:7470 WEIR_STATE_DIR=/var/lib/weir
VOLUME /var/lib/weir
EXPOSE 7470
ENTRYPOINT ["weir"]
CMD ["serve"]
