"""Recognition of teams, activities and behaviours from position tracks."""
