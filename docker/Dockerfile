# One image for the web server, the workers and the scheduler. Build it from the repository's root.
FROM python:3.11-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/facemend
RUN /opt/facemend/bin/pip install --no-cache-dir --constraint constraints.txt '.[heic,postgres,s3]'

FROM python:3.11-slim-bookworm
COPY --from=build /opt/facemend /opt/facemend
RUN useradd --system --uid 10001 --home-dir /data facemend && install -d -o facemend -g facemend -m 700 /data
ENV PATH=/opt/facemend/bin:$PATH FACEMEND_HOME=/data PYTHONUNBUFFERED=1
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=30s --start-period=60s CMD ["python", "-m", "webapp.ops.probe", "http://127.0.0.1:8000/healthz"]
ENTRYPOINT ["facemend"]
CMD ["serve", "--host", "0.0.0.0"]
