"""The report on a fitted model, as one self-contained HTML page.

summary     `report`, which makes the page from plain arrays
sections    each part of the page, with its caption
figures     a picture drawn once for a phone and once for a desktop
calibration whether confidences and intervals hold
pair        the two columns over which predictions are drawn
"""
