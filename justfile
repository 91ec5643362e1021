# List the recipes
default:
    @just --list

# Research the example documents
example:
    cargo run -- research "When did the Keld Bay barrier open, what did it cost, and has it reduced flooding?" --docs examples

# Run the tests, or those whose name holds FILTER
test filter="":
    cargo test {{ filter }}

# Run the tests of the store and the cluster on a throwaway PostgreSQL
test-postgres:
    scripts/with-postgres cargo test --locked -- cluster:: store_tests::

# Run 200 jobs while processes are killed and frozen; needs PostgreSQL
chaos seed="1":
    scripts/with-postgres cargo test --bench chaos -- {{ seed }}

# Build the image and try the deployment files; needs Docker, debootstrap and root
deploy-test:
    deploy/test/run

# Format the code, then lint it
lint:
    cargo fmt
    cargo clippy --all-targets -- -D warnings

# Run all that CI runs
ci:
    .ci/run
