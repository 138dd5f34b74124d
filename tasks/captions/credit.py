"""Finding the credit in a caption, for a photo whose metadata has none. This plays no part in finding names."""

import re

_AGENCY = (
    r"(?:AP|AFP|REUTERS|Reuters|Getty|GETTY|PA|dpa|DPA|EPA|EFE|UPI|AAP|ANSA|TASS|Xinhua|Bloomberg|Sipa|ZUMA|Zuma|Corbis"
    r"|Shutterstock|Alamy|Anadolu|NurPhoto|WireImage|Pool|POOL|NASA|Associated Press|picture.alliance)"
)
_NAME = r"(?:[^\W\d_a-z][\w'’-]{0,20},? ?){1,4}+"
_PHOTO = r"(?i:photo(?:graph(?:er|y)?)?|picture|pic|image|illustration|foto|bild)s?"
_LEAD = rf"(?:(?:{_PHOTO} )?(?i:credits?)(?: should read:?|:)|{_PHOTO}(?: by| ?:)|Source:|Byline:|©)"
# The first style that matches is used: in brackets, after a word such as "Photo:", or at the caption's end.
_STYLES = [
    re.compile(style)
    for style in (
        rf"[(\[](?:{_LEAD}|(?=[^()\[\]]{{0,80}}?(?:{_AGENCY}[ /]|\w\w ?/ ?[A-Z]\w|photo by |via [A-Z])|Courtesy))"
        r"([^()\[\]]{2,200})[)\]]",
        rf"(?<=[\s.])(?!{_PHOTO} by [a-z]){_LEAD} ?\(?([^()\n]{{2,200}})",
        rf"(?:[.!?”\"]\s|\s\|\s)((?:{_AGENCY} ?(?:PHOTO ?)?/|{_NAME}(?:/|for The |via |{_AGENCY}\b)|Courtesy )"
        r".{0,100})$",
    )
]


def credit_of(caption: str) -> str | None:
    found = (match[1].strip() for style in _STYLES if (match := style.search(caption)))
    return next(found, None)
