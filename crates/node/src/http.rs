//! The HTTP port: the probes of an orchestrator.

use axum::Router;
use axum::http::StatusCode;
use axum::routing::get;
use tokio::net::TcpListener;
use tokio::sync::watch;

/// `/healthz` answers while the process runs, and `/readyz` once the node has joined a cluster.
pub(crate) async fn serve(listener: TcpListener, is_ready: watch::Receiver<bool>) {
    let readiness = move || {
        std::future::ready(match *is_ready.borrow() {
            true => (StatusCode::OK, "ready\n"),
            false => (StatusCode::SERVICE_UNAVAILABLE, "waiting for the cluster to form\n"),
        })
    };
    let routes = Router::new().route("/healthz", get("ok\n")).route("/readyz", get(readiness));
    if let Err(error) = axum::serve(listener, routes).await {
        tracing::error!("the HTTP port failed: {error}");
    }
}
