"""The methods by name."""

from radgalkeras.ssl.adsh import Adsh
from radgalkeras.ssl.base import SemiSupervised
from radgalkeras.ssl.darp import DARP
from radgalkeras.ssl.dta import DTA
from radgalkeras.ssl.fixmatch import FixMatch
from radgalkeras.ssl.flexmatch import FlexMatch
from radgalkeras.ssl.mixmatch import MixMatch
from radgalkeras.ssl.remixmatch import ReMixMatch
from tfrecords_builder.util.errors import InputError


class Supervised(SemiSupervised):
    """The baseline: the same labels, network, views, pre-training and averaging."""


SSL_METHODS: dict[str, type[SemiSupervised]] = {
    method.__name__.lower(): method
    for method in (Supervised, FixMatch, MixMatch, ReMixMatch, FlexMatch, Adsh, DARP, DTA)
}


def choose_ssl_method(
    method: str | type[SemiSupervised] | None, labels: int | None, unlabelled: object
) -> type[SemiSupervised] | None:
    """The method that these options of `train` ask for, or None for plain training."""
    if method is None:
        return DTA if unlabelled is not None else Supervised if labels is not None else None
    if not isinstance(method, str):
        return method
    if method.lower() not in SSL_METHODS:
        raise InputError(f"no method {method!r}; choose {', '.join(SSL_METHODS)}")
    return SSL_METHODS[method.lower()]
