# Build in a folder that holds two programs: `loadline`, and a `kubectl` that suits your cluster's version.
FROM debian:stable-slim
COPY loadline kubectl /usr/local/bin/
USER 65532
ENTRYPOINT ["loadline"]
