FROM python:3.15-slim

RUN pip install --no-cache-dir uv
COPY pyproject.toml constraints.txt /source/
WORKDIR /source
# The libraries alone first, so that a change to the code does not fetch PyTorch again.
RUN uv pip install --system --no-cache --compile-bytecode --constraints constraints.txt --requirements pyproject.toml
COPY . .
RUN uv pip install --system --no-cache --compile-bytecode --no-deps . \
    && useradd --uid 1000 --create-home protoloupe \
    && install --directory --owner protoloupe --mode 700 /data \
    && install --directory --owner protoloupe /secrets /backups

USER protoloupe
WORKDIR /data
ENV PROTOLOUPE_HOME=/data HF_HOME=/data/huggingface PYTHONUNBUFFERED=1
CMD ["protoloupe", "--help"]
