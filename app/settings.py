from pathlib import Path

from pydantic import Field, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

# Templates, static files and migrations lie beside the packages, in a checkout and in the wheel.
PACKAGE_ROOT = Path(__file__).parent.parent


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PROTOLOUPE_", env_ignore_empty=True)

    home: Path = Path("~/.protoloupe")
    device: str = Field("auto", pattern=r"^(auto|cpu|mps|cuda(:\d+)?)$")
    cache_gb: float = Field(20, gt=0)
    database_url: str = Field("", pattern=r"^(postgres(ql)?(\+psycopg)?://.*)?$")
    broker_url: str = Field("", pattern="^(rediss?://.+)?$")
    public_url: str = Field("", pattern=r"^(https?://[^/\s]+/?)?$")
    trusted_proxies: str = "127.0.0.1"
    allowed_hosts: str = ""
    archive_url: str = "https://api.isic-archive.com/api/v2/"
    preload: bool = True
    lease_seconds: float = Field(30, ge=1)

    @property
    def is_team(self) -> bool:
        return bool(self.database_url)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()
