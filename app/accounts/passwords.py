"""Choosing and checking passwords, with a limit on guesses."""

import functools
import threading
import unicodedata
from datetime import timedelta

from sqlalchemy import delete, func, select
lazy import pwdlib

from app.accounts import service
from app.accounts.models import SignInAttempt, User
from app.database import now
from app.home import Home
from ml.errors import InputError

MIN_LENGTH, MAX_LENGTH = 10, 200
WINDOW = timedelta(minutes=15)
GUESSES_FOR_A_NAME, GUESSES_FROM_AN_ADDRESS = 10, 50

# Each hash takes 64 MB, on purpose.
_hashing = threading.Semaphore(2)


class TooManyGuessesError(InputError):
    pass


def hashed(password: str) -> str:
    if not MIN_LENGTH <= len(password) <= MAX_LENGTH:
        raise InputError(f"A password needs {MIN_LENGTH} to {MAX_LENGTH} characters.")
    with _hashing:
        return _argon2().hash(unicodedata.normalize("NFKC", password))


def check(home: Home, name: str, password: str, address: str) -> User:
    name = service.tidied(name)[: service.MAX_NAME_LENGTH]
    with home.write() as session:
        session.execute(delete(SignInAttempt).where(SignInAttempt.created_at < now() - WINDOW))
        by_name, by_address = SignInAttempt.name == name, SignInAttempt.address == address
        counts = select(func.count().filter(by_name), func.count().filter(by_address))
        for_name, from_address = session.execute(counts.select_from(SignInAttempt)).one()
        if for_name >= GUESSES_FOR_A_NAME or from_address >= GUESSES_FROM_AN_ADDRESS:
            minutes = WINDOW.seconds // 60
            raise TooManyGuessesError(f"Too many wrong passwords. Try again in {minutes} minutes.")
        # Counted first, or many guesses sent at once would all get through.
        session.add(SignInAttempt(name=name, address=address))
        user = session.scalar(select(User).filter_by(name=name, disabled=False))
    known = user.password_hash if user else None
    decoy = _decoy()  # So that the time taken does not tell which names exist.
    with _hashing:
        is_right = _argon2().verify(unicodedata.normalize("NFKC", password), known or decoy)
    if not (user and known and is_right):
        raise InputError("That name and password do not match.")
    with home.write() as session:
        session.execute(delete(SignInAttempt).where(by_name))
    return user


@functools.cache
def _argon2() -> pwdlib.PasswordHash:
    return pwdlib.PasswordHash.recommended()


@functools.cache
def _decoy() -> str:
    return hashed("nobody's password")
