//! The password on gRPC calls, sent as `authorization: Bearer PASSWORD`.

use subtle::ConstantTimeEq;
use tonic::service::Interceptor;
use tonic::{Request, Status};

use crate::PasswordSource;

const HEADER: &str = "authorization";
const SCHEME: &[u8] = b"Bearer ";

/// Adds the password to outgoing calls.
#[derive(Clone)]
pub struct SendPassword(pub(crate) PasswordSource);

impl Interceptor for SendPassword {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        if let Some(password) = self.0() {
            let value = [SCHEME, &password].concat().try_into().map_err(|_| {
                Status::invalid_argument("a password with control characters cannot go over gRPC")
            })?;
            request.metadata_mut().insert(HEADER, value);
        }
        Ok(request)
    }
}

/// Refuses incoming calls that lack the password.
#[derive(Clone)]
pub(crate) struct RequirePassword(pub PasswordSource);

impl Interceptor for RequirePassword {
    fn call(&mut self, request: Request<()>) -> Result<Request<()>, Status> {
        let Some(password) = self.0() else { return Ok(request) };
        let header = request.metadata().get(HEADER);
        match header.and_then(|value| value.as_bytes().strip_prefix(SCHEME)) {
            Some(given) if given.ct_eq(&password).into() => Ok(request),
            Some(_) => Err(Status::unauthenticated("the password is wrong")),
            None => Err(Status::unauthenticated("a password is required")),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn check(sent: Option<&'static str>, required: Option<&'static str>, admitted: bool) {
        let source = |password: Option<&'static str>| Arc::new(move || password.map(Vec::from));
        let request = SendPassword(source(sent)).call(Request::new(())).unwrap();
        let outcome = RequirePassword(source(required)).call(request);
        assert_eq!(outcome.is_ok(), admitted, "{sent:?} for {required:?}");
    }

    #[test]
    fn only_the_very_password_is_admitted() {
        check(None, None, true);
        check(Some("any"), None, true);
        check(Some("pä ss"), Some("pä ss"), true);
        check(None, Some("pass"), false);
        check(Some(""), Some("pass"), false);
        check(Some("pas"), Some("pass"), false);
        check(Some("pasS"), Some("pass"), false);
    }
}
