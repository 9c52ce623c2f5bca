# From the repository's root: docker build -f deploy/Dockerfile -t rewardd .
FROM python:3.12-slim
# The sandbox and the jail need libseccomp, and C++ programs need g++.
RUN apt-get update && apt-get install -y --no-install-recommends libseccomp2 g++ && rm -rf /var/lib/apt/lists/*
# The base image lacks the standard library's bytecode. Nothing can write it later, so every import would compile.
RUN python3 -m compileall -q -x '/(site-packages|tests?)/' "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')"
WORKDIR /src
COPY pyproject.toml README.md constraints.txt ./
COPY rewardd rewardd
COPY trainer_client trainer_client
RUN python3 -m venv /opt/rewardd && /opt/rewardd/bin/pip install --no-cache-dir -c constraints.txt .
COPY deploy/healthcheck.py /opt/rewardd/
RUN useradd --uid 10001 --create-home rewardd
USER 10001
WORKDIR /home/rewardd
ENV PATH=/opt/rewardd/bin:$PATH
EXPOSE 7433 7434
HEALTHCHECK CMD ["python", "/opt/rewardd/healthcheck.py"]
ENTRYPOINT ["rewardd"]
# Other hosts can reach these addresses, so the service starts only with REWARDD_TOKEN or REWARDD_TOKEN_FILE.
CMD ["serve", "--listen=0.0.0.0:7433", "--http=0.0.0.0:7434"]
