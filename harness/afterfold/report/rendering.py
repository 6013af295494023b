"""Renders the HTML templates, with every value escaped."""

from base64 import b64encode

from jinja2 import Environment, PackageLoader, StrictUndefined


def render_template(name: str, /, **variables: object) -> str:
    """Return the template `name` from `templates/`, filled with `variables`."""
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    return environment.get_template(name).render(variables)
