"""How values compare, print and are saved, whatever their dtypes, levels and zones."""
