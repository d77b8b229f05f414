//! Access logs and metric exports.
