"""What figures and widgets both draw: bins, layouts, labels and number formats."""
