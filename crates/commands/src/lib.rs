//! The command table and the commands of hotslot.
