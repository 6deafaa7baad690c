# docker build -t traceconv .
# docs/install.md says how to run the image, and what the other targets are. BASE is any Debian 12 image.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS tools
# Debian's name of another processor, to cross-compile for it.
ARG ARCHITECTURE=
COPY scripts/packages/build.txt packaging/install_tools.sh /tmp/
RUN /tmp/install_tools.sh "${ARCHITECTURE}" /tmp/build.txt

FROM tools AS build
ARG ARCHITECTURE=
ARG CMAKE_OPTIONS=
# Mount a folder on /ccache to keep the compiler's results between builds. The locale is part of their key.
ENV CCACHE_DIR=/ccache CCACHE_BASEDIR=/src LANG=C.UTF-8
COPY . /src
WORKDIR /src
RUN packaging/build.sh "${ARCHITECTURE}" -DTRACECONV_TESTS=OFF ${CMAKE_OPTIONS}

# The .deb and the archive.
FROM scratch AS packages
COPY --from=build /packages/ /

# Debian with the .deb: a shell, apt, and the library that --debuginfod needs.
FROM ${BASE} AS debug
COPY --from=build /packages/*.deb /tmp/
RUN apt-get -qq update \
 && DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends \
      /tmp/*.deb libdebuginfod1 ca-certificates >/dev/null \
 && apt-get clean && rm -r /tmp/*.deb /var/lib/apt/lists/* \
 && install -d -m 1777 /data
ENV DEBUGINFOD_CACHE_PATH=/tmp/debuginfod
USER 65532:65532
WORKDIR /data
CMD ["sh"]

# The program, the libraries that it loads, and their licences. There is no shell.
FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["traceconv"]
CMD ["--help"]
