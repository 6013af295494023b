"""Every credential here is fake. Vendor formats are assembled so that scanners skip this file."""

import socket

import pytest

from afterfold_scenarios.own.secrets import contains_secret

RANDOM = "q7Zk2Vw9Lx4Bn8Rt5Yc3Hd6Jm1Fp0GsAeUiOoTyW"

CREDENTIALS = [
    ("a.py", 'password  = "correct-horse"'),
    ("a.py", 'API_KEY: str = "made-up-value"'),
    ("a.py", 'headers = {"Authorization": "Bearer madeupvalue"}'),
    ("a.py", 'config["token"] = "made-up-value"'),
    ("a.ts", "const apiKey: string = `made-up-value`;"),
    ("a.go", 'secret := "made-up-value"'),
    ("a.rs", 'const TOKEN: &str = "made-up-value";'),
    ("a.rb", ":password => 'madeup'"),
    ("a.json", '{"client_secret": "made up value"}'),
    ("a.xml", "<password>madeup123</password>"),
    ("a.yml", "POSTGRES_PASSWORD: word"),
    ("a.yml", "  - MYSQL_ROOT_PASSWORD=word"),
    ("a.yml", "url: postgres://app:madeup@db/app"),
    ("a.ini", "password = word"),
    ("a.sh", "export DEPLOY_TOKEN=madeup"),
    ("Dockerfile", "ENV DB_PASSWORD madeup123"),
    ("a.md", "curl -H 'Authorization: Bearer abc.def.ghi' localhost"),
    ("a.md", "Authorization: Basic bWFkZTp1cA=="),
    ("a.md", "POSTGRES_PASSWORD: word"),
    ("a.txt", "redis://:madeup@cache:6379"),
    ("a.txt", "-----BEGIN OPENSSH " + "PRIVATE KEY-----"),
    ("a.txt", "AKIA" + RANDOM[:16].upper()),
    ("a.txt", "ghp_" + RANDOM[:36]),
    ("a.txt", "glpat-" + RANDOM[:20]),
    ("a.txt", "sk-ant-api03-" + RANDOM),
    ("a.txt", "sk_live_" + RANDOM[:24]),
    ("a.txt", "xoxb-" + "1234567890-1234567890-" + RANDOM[:24]),
    ("a.txt", "AIza" + RANDOM[:35]),
    ("a.txt", "hf_" + RANDOM[:34]),
    ("a.php", "define('DB_PASSWORD', 'madeup123');"),
    ("a.yml", "- name: DB_PASSWORD\n  value: madeup123"),
    ("a.sh", "mysql -u app -pMadeup123 shop"),
    ("a.sql", "CREATE USER app IDENTIFIED BY 'madeup123';"),
    ("a.py", f'SIGNING = "{RANDOM}"'),
]

ORDINARY_LINES = [
    ("a.py", 'password = os.environ["DB_PASSWORD"]'),
    ("a.py", "def log_in(user: str, password: str) -> Token:"),
    ("a.py", "token = tokens[index]"),
    ("a.go", "secret := config.Secret"),
    ("a.yml", "POSTGRES_PASSWORD: ${DB_PASSWORD}"),
    ("a.md", "Send `Authorization: Bearer <token>` with each request."),
    ("a.md", "Fixed in 3cf1358a9b0c4d5e6f708192a3b4c5d6e7f80912 for 8.8.8.8."),
]


@pytest.mark.parametrize(("path", "line"), CREDENTIALS, ids=range(len(CREDENTIALS)))
def test_credential_is_detected_offline(path, line, monkeypatch):
    monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("network access"))
    assert contains_secret(path, f"first line\n{line}\nlast line\n")


@pytest.mark.parametrize(("path", "line"), ORDINARY_LINES)
def test_ordinary_line_is_not_a_secret(path, line):
    assert not contains_secret(path, line)
