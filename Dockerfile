# docker build -t traceconv .
# docs/install.md says how to run the image. BASE is any Debian 12 image; only the build uses it.
ARG BASE=debian:bookworm-slim

FROM ${BASE} AS tools
COPY scripts/packages/build.txt /tmp/packages.txt
RUN packages="ccache $(cat /tmp/packages.txt)" \
 && if ! dpkg -s $packages >/dev/null 2>&1; then \
      apt-get -qq update \
      && DEBIAN_FRONTEND=noninteractive apt-get -qq install -y --no-install-recommends $packages >/dev/null \
      && apt-get clean; \
    fi

FROM tools AS build
ARG CMAKE_OPTIONS=
# Mount a folder on /ccache to keep the compiler's results between builds. The locale is part of their key.
ENV CCACHE_DIR=/ccache CCACHE_BASEDIR=/src LANG=C.UTF-8
COPY . /src
WORKDIR /src
RUN cmake -S . -B build -G Ninja --log-level=WARNING -DTRACECONV_TESTS=OFF -DCMAKE_CXX_COMPILER_LAUNCHER=ccache \
      ${CMAKE_OPTIONS} \
 && cmake --build build --parallel "$(nproc)" \
 && cmake --install build --strip >/dev/null \
 && packaging/stage.sh image /image /usr/local/bin/traceconv

# The program, the libraries that it loads, and their licences. There is no shell.
FROM scratch
COPY --from=build /image/ /
ENV PATH=/usr/local/bin
USER 65532:65532
WORKDIR /data
ENTRYPOINT ["traceconv"]
CMD ["--help"]
