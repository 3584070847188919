"""Files of rows and columns: their formats, their headers and their time."""
