# whisper.cpp with the plugin. docs/tenstorrent.md has the commands that build it and pass a card through.
# whisper.cpp is compiled for the CPU that builds the image.

FROM debian:bookworm-slim AS build
WORKDIR /source
COPY CMakeLists.txt CMakePresets.json LICENSE ./
COPY cmake cmake
COPY packaging packaging
COPY scripts scripts
COPY sim sim
COPY src src
RUN scripts/install /opt/ggml-npu

FROM debian:bookworm-slim
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/ggml-npu /opt/ggml-npu
ENV PATH=/opt/ggml-npu/bin:$PATH
WORKDIR /data
ENTRYPOINT ["whisper-npu"]
CMD ["--help"]
