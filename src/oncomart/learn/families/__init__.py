"""The families of model. Each is a module of the family's name that defines `FAMILY`.

Reading a study imports the families that it names, so they load their libraries only to fit.
"""

from importlib import import_module
from pkgutil import iter_modules

from oncomart.learn.recipe import Recipe
from oncomart.learn.trainer import Family

FAMILY_NAMES = tuple(module.name for module in iter_modules(__path__))
_FOR_EVERY_FAMILY = ("family", "title", "predictors", "binary", "only", "enter", "stay")


def family_named(name: str) -> Family:
    if name not in FAMILY_NAMES:
        raise ValueError(f"family must be one of {', '.join(FAMILY_NAMES)}")
    return import_module(f"{__name__}.{name}").FAMILY


def checked(recipe: Recipe) -> Recipe:
    """Raises ValueError for settings that its family does not take."""
    family = family_named(recipe.family)
    for name in sorted(recipe.model_fields_set - {*_FOR_EVERY_FAMILY, *family.settings}):
        if getattr(recipe, name) != (field := Recipe.model_fields[name]).default:
            raise ValueError(f"family {recipe.family} takes no `{field.alias or name}`")
    family.check(recipe)
    return recipe
