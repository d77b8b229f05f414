//! Controllers: from observations to replica counts.
