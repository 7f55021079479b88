"""Amazon S3, through boto3."""

import io
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from shardtag.errors import ShardtagError
from shardtag.storage.local import is_hidden
from shardtag.storage.remote import FileInfo, Storage

try:
    import boto3
    from botocore.config import Config
    from botocore.exceptions import (
        BotoCoreError,
        ClientError,
        HTTPClientError,
        IncompleteReadError,
        NoCredentialsError,
        ReadTimeoutError,
        ResponseStreamingError,
    )
    from botocore.exceptions import ConnectionError as BotoConnectionError
except ImportError:
    raise ShardtagError("S3 and EMR need boto3 1.28 or later: pip install --upgrade boto3") from None

BUFFER_BYTES = 1 << 20
THREADS = 8
MOST_DELETIONS = 1000  # in one request
READ_ATTEMPTS = 3

_REFUSED = "AWS refuses these credentials"
_CAUSES = {
    "NoSuchBucket": "the bucket does not exist",
    "NoSuchKey": "no such file",
    "PreconditionFailed": "it changed while it was being read",
    "AccessDenied": "access denied",
    "AccessDeniedException": "access denied",
    "ExpiredToken": _REFUSED,
    "ExpiredTokenException": _REFUSED,
    "InvalidAccessKeyId": _REFUSED,
    "SignatureDoesNotMatch": _REFUSED,
    "UnrecognizedClientException": _REFUSED,
}


@contextmanager
def aws_errors(action: str) -> Iterator[None]:
    """Turn boto3's errors into ours, as "cannot ACTION: cause"."""
    try:
        yield
    except NoCredentialsError:
        advice = "run `aws configure`, or set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
        raise ShardtagError(f"cannot {action}: found no AWS credentials: {advice}") from None
    except ClientError as error:
        details = error.response.get("Error", {})
        code = details.get("Code", "")
        raise ShardtagError(f"cannot {action}: {_CAUSES.get(code, code)} ({details.get('Message', '')})") from None
    except BotoCoreError as error:
        raise ShardtagError(f"cannot {action}: {error}") from None


def has_no_answer(error: Exception) -> bool:
    """Say whether a call that failed may have taken effect."""
    if isinstance(error, ClientError):
        status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        return bool(status >= 500 or error.response["Error"].get("Code") == "RequestTimeout")
    return isinstance(error, HTTPClientError | BotoConnectionError)


def is_throttling(error: Exception) -> bool:
    return isinstance(error, ClientError) and "Throttl" in error.response["Error"].get("Code", "")


def aws_session(**settings: str | None) -> Any:
    with aws_errors("use AWS"):
        return boto3.Session(**settings)


def aws_client(session: Any, service: str, endpoint: str | None, attempts: int | None = None) -> Any:
    """Return a client that backs off, with jitter, when a call is throttled."""
    retries = {"mode": "standard", **({"total_max_attempts": attempts} if attempts else {})}
    url = endpoint if not endpoint or "://" in endpoint else f"https://{endpoint}"
    with aws_errors("use AWS"):
        try:
            return session.client(service, endpoint_url=url, config=Config(retries=retries, max_pool_connections=64))
        except ValueError as error:
            raise ShardtagError(f"cannot use AWS: {error}") from None


class S3(Storage):
    def __init__(self, session: Any = None, endpoint: str | None = None) -> None:
        self._session = session
        self._endpoint = endpoint

    @cached_property
    def _client(self) -> Any:
        return aws_client(self._session or aws_session(), "s3", self._endpoint)

    def expand(self, pattern: str) -> list[FileInfo]:
        bucket, key = _split(pattern)
        with aws_errors(f"list {pattern}"):
            named = self._named(bucket, key)
            found = {name: size for name, size in named.items() if not is_hidden(name[len(key) :].split("/"))}
            if not named and (wildcard := re.search(r"[*?\[]", key)):
                listed = self._list(bucket, key[: wildcard.start()])
                wanted = key.rstrip("/").split("/")
                found = {name: size for name, size in listed.items() if _matches(wanted, name.split("/"))}
        return [FileInfo(f"s3://{bucket}/{name}", size) for name, size in found.items() if not _is_marker(name)]

    def _named(self, bucket: str, key: str) -> dict[str, int]:
        """Return the sizes of the object with this key, and of those in the directory of this name."""
        if not key or key.endswith("/"):
            return self._list(bucket, key)
        # A key sorts first among those that start with it, and there may be millions of the others.
        first = next(self._search("Contents", Bucket=bucket, Prefix=key, PaginationConfig={"PageSize": 1}), None)
        if not first:
            return {}
        exact = {key: first["Size"]} if first["Key"] == key else {}
        return exact | self._list(bucket, f"{key}/")

    def names(self, directory: str, prefix: str) -> list[str]:
        bucket, folder = _split(f"{directory}/")
        with aws_errors(f"list {directory}"):
            query = "[Contents[].Key, CommonPrefixes[].Prefix][]"
            keys = self._search(query, Bucket=bucket, Prefix=folder + prefix, Delimiter="/")
            return [key.removeprefix(folder).rstrip("/") for key in keys]

    def _list(self, bucket: str, prefix: str) -> dict[str, int]:
        return {item["Key"]: item["Size"] for item in self._search("Contents", Bucket=bucket, Prefix=prefix)}

    def _search(self, query: str, **parameters: Any) -> Iterator[Any]:
        """Yield what a JMESPath finds in a listing. A page that held only deleted versions is empty."""
        return filter(None, self._client.get_paginator("list_objects_v2").paginate(**parameters).search(query))

    def open(self, uri: str) -> io.BufferedReader:
        return io.BufferedReader(_Download(self._client, uri), BUFFER_BYTES)

    def upload(self, path: str, uri: str, private: bool = False) -> None:
        bucket, key = _split(uri)
        client = self._client  # made here, since threads must not race to make it

        def put(file: Path) -> None:
            name = key if file == Path(path) else f"{key.rstrip('/')}/{file.relative_to(path)}"
            with file.open("rb") as stream:
                client.upload_fileobj(stream, bucket, name)

        with aws_errors(f"write {uri}"):
            _in_parallel(put, filter(Path.is_file, Path(path).rglob("*")) if os.path.isdir(path) else [Path(path)])

    def download(self, uri: str, directory: str) -> None:
        os.makedirs(directory)
        self.download_files([file.uri for file in self.expand(f"{uri.rstrip('/')}/")], directory)

    def download_files(self, uris: Sequence[str], directory: str) -> None:
        client = self._client  # made here, since threads must not race to make it

        def get(uri: str) -> None:
            with _Download(client, uri) as stream, open(os.path.join(directory, os.path.basename(uri)), "wb") as copy:
                shutil.copyfileobj(stream, copy, BUFFER_BYTES)

        _in_parallel(get, uris)

    def remove(self, uris: Sequence[str]) -> None:
        for uri in uris:
            bucket, key = _split(uri)
            with aws_errors(f"delete {uri}"):
                keys = [{"Key": name} for name in self._named(bucket, key)]
                for start in range(0, len(keys), MOST_DELETIONS):
                    batch = {"Objects": keys[start : start + MOST_DELETIONS], "Quiet": True}
                    if errors := self._client.delete_objects(Bucket=bucket, Delete=batch).get("Errors"):
                        raise ClientError({"Error": errors[0]}, "DeleteObjects")


class _Download(io.RawIOBase):
    """An object's bytes. A slow reader may lose its connection, and then goes on where it was."""

    _body: Any = None

    def __init__(self, client: Any, uri: str) -> None:
        bucket, key = _split(uri)
        self._get = partial(client.get_object, Bucket=bucket, Key=key)
        self._uri = uri
        self._position = 0
        with aws_errors(f"read {uri}"):
            response = self._get()
        self._body = response["Body"]
        self._tag = response["ETag"]

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with aws_errors(f"read {self._uri}"):
            data = self._read(len(buffer), READ_ATTEMPTS)
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read(self, size: int, attempts: int) -> bytes:
        try:
            return bytes(self._body.read(size))
        except (ResponseStreamingError, IncompleteReadError, ReadTimeoutError):
            if attempts == 1:
                raise
        self._body.close()
        self._body = self._get(Range=f"bytes={self._position}-", IfMatch=self._tag)["Body"]
        return self._read(size, attempts - 1)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(BUFFER_BYTES), b""))

    def close(self) -> None:
        if self._body is not None:
            self._body.close()
        super().close()


def _split(uri: str) -> tuple[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return bucket, key


def _is_marker(key: str) -> bool:
    """Say whether this is an empty object that the console or Hadoop wrote for a directory."""
    return key.endswith(("/", "_$folder$"))


def _matches(pattern: list[str], parts: list[str]) -> bool:
    """Say whether a glob names this file or a directory above it. No wildcard matches a hidden name."""
    if not pattern or not parts:
        return not pattern and not is_hidden(parts)
    visible = is_hidden(pattern[:1]) or not is_hidden(parts[:1])
    if pattern[0] == "**":
        return _matches(pattern[1:], parts) or (visible and _matches(pattern, parts[1:]))
    return visible and fnmatchcase(parts[0], pattern[0]) and _matches(pattern[1:], parts[1:])


def _in_parallel(function: Callable[[Any], None], items: Iterable[Any]) -> None:
    with ThreadPoolExecutor(THREADS) as pool:
        list(pool.map(function, items))
