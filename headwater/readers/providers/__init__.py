"""Agencies' own text formats. All but CPT become `Cells`, and are then read as any table."""
