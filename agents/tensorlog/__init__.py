"""Neural LP's machinery: TensorLog's operators on a sparse graph, the controller that composes them, and its rules."""
