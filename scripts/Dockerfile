# From the top of the checkout: docker build -f scripts/Dockerfile -t cowrk .
FROM debian:12 AS build
COPY . /source
RUN /source/scripts/tarball /tmp && mkdir /tree && tar -C /tree --strip-components=1 -xzf /tmp/cowrk-*.tar.gz

FROM debian:12-slim
COPY --from=build /tree /usr/local
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && rm -rf /var/lib/apt/lists
ENTRYPOINT ["cowrk"]
