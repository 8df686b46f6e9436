"""The families of model. Each is a module of the family's name that defines `FAMILY`.

Reading a study imports the families that it names, so they load their libraries only to fit.
"""

from importlib import import_module
from pkgutil import iter_modules

from oncomart.learn.trainer import Family

FAMILY_NAMES = tuple(module.name for module in iter_modules(__path__))


def family_named(name: str) -> Family:
    if name not in FAMILY_NAMES:
        raise ValueError(f"family must be one of {', '.join(FAMILY_NAMES)}")
    return import_module(f"{__name__}.{name}").FAMILY
