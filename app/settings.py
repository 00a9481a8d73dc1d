"""Settings, from arguments or from HEADWATER_* variables."""

import os
import re
from collections.abc import Callable
from ipaddress import IPv4Network, IPv6Network
from itertools import takewhile
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, SettingsError

from app.addresses import broker_address, database_address
from headwater.errors import InputError
from headwater.sources.access import Access

_T = TypeVar("_T")
_STORE = "headwater.db"


def _origin(text: str) -> str:
    """As a browser writes it, or it would silently never match."""
    origin = re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", text.lower().removesuffix("/"))
    if not re.fullmatch(r"\*|https?://[\w.\[\]:-]+", origin):
        raise ValueError("write each as https://HOST or https://HOST:PORT, with no path")
    return origin


def _split(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _as_secret(check: Callable[[str], str]) -> AfterValidator:
    return AfterValidator(lambda secret: SecretStr(check(secret.get_secret_value())))


_LowerCase = BeforeValidator(str.lower)
_CommaSeparated = Annotated[tuple[_T, ...], NoDecode, BeforeValidator(_split)]


def _usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 8)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="HEADWATER_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
    )

    home: Path = Path("~/.headwater")
    database_url: Annotated[SecretStr, _as_secret(database_address)] | None = None
    broker_url: Annotated[SecretStr, _as_secret(broker_address)] | None = None
    admin_key: SecretStr | None = None
    workers: int = Field(default_factory=_usable_cores, ge=0, le=256)
    lease_seconds: float = Field(15, ge=1)
    max_upload_mb: int = Field(4096, ge=1)
    max_queued_jobs: int = Field(1000, ge=1)
    max_job_hours: float = Field(24, gt=0)
    max_worker_mb: int = Field(8192, ge=200)
    max_reads_per_second: int = Field(20_000, ge=1)
    max_writes_per_second: int = Field(200, ge=1)
    webhook_networks: _CommaSeparated[IPv4Network | IPv6Network] = ()
    cors_origins: _CommaSeparated[Annotated[str, AfterValidator(_origin)]] = ()
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _LowerCase] = "info"
    log_format: Annotated[Literal["json", "text"], _LowerCase] = "json"
    sources: Access = Access()

    @property
    def database(self) -> str:
        if self.database_url is None:
            return f"sqlite:///{self._in_home(_STORE)}"
        return self.database_url.get_secret_value()

    @property
    def broker(self) -> str:
        if self.broker_url is None:
            return f"sqla+sqlite:///{self._in_home('broker.db')}"
        return self.broker_url.get_secret_value()

    @property
    def has_embedded_store(self) -> bool:
        return (self.home.expanduser() / _STORE).exists()

    def _in_home(self, name: str) -> Path:
        home = self.home.expanduser().resolve()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        return home / name

    def for_workers(self) -> dict[str, str]:
        """The environment in which a child process uses the same store."""
        return {
            **os.environ,
            "HEADWATER_DATABASE_URL": self.database,
            "HEADWATER_BROKER_URL": self.broker,
            "HEADWATER_LEASE_SECONDS": str(self.lease_seconds),
            "HEADWATER_LOG_LEVEL": self.log_level,
            "HEADWATER_LOG_FORMAT": self.log_format,
            "HEADWATER_ADMIN_KEY": "",
        }


def load_settings(**given: Any) -> Settings:
    """Arguments that are None leave the setting to the environment."""
    try:
        return Settings(**{name: value for name, value in given.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = "__".join(takewhile(str.isidentifier, map(str, fault["loc"]))).upper()
        why = fault["msg"].removeprefix("Value error, ")
        raise InputError(f"The setting HEADWATER_{name}: {why}.") from None
    except SettingsError as error:
        raise InputError(f"A HEADWATER_* setting cannot be read: {error}.") from None
