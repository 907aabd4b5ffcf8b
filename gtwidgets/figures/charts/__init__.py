"""A figure is marks on data. It becomes SVG at once, or an Altair chart for those who restyle it."""
