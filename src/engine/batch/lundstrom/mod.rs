//! Apps solved by the method of Mak and Lundstrom.
