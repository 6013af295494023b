"""Recipes in baker's percentages: each ingredient as a share of the flour's weight."""

RECIPES = {
    "country": {"flour": 100, "water": 74, "starter": 20, "salt": 2},
    "rye": {"flour": 100, "water": 85, "starter": 45, "salt": 2},
    "baguette": {"flour": 100, "water": 68, "yeast": 0.4, "salt": 2},
    "brioche": {"flour": 100, "egg": 50, "butter": 45, "sugar": 12, "yeast": 2, "salt": 2},
}
LOAF_GRAMS = {"country": 900, "rye": 750, "baguette": 320, "brioche": 500}
LEFT_IN_THE_BOWL = 0.02


def weigh(bread: str, loaves: int) -> dict[str, int]:
    """Grams of each ingredient."""
    recipe = RECIPES[bread]
    dough = loaves * LOAF_GRAMS[bread] * (1 + LEFT_IN_THE_BOWL)
    return {name: round(dough * share / sum(recipe.values())) for name, share in recipe.items()}


def water_temperature(room: float, flour: float, wanted: float = 25, friction: float = 6) -> float:
    """The water makes up for the room, the flour and the heat of mixing."""
    return 3 * wanted - room - flour - friction
