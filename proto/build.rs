//! Compiles the `.proto` files with protox, so that building needs no `protoc`.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    println!("cargo::rerun-if-changed=hotslot");
    let files = protox::compile(["hotslot/v1/admin.proto", "hotslot/v1/internal.proto"], ["."])?;
    tonic_prost_build::configure().compile_fds(files)?;
    Ok(())
}
