# List the recipes
default:
    @just --list

# Research the example documents
example:
    cargo run -- research "When did the Keld Bay barrier open, what did it cost, and has it reduced flooding?" --docs examples

# Run the tests, or those whose name holds FILTER
test filter="":
    cargo test {{ filter }}

# Format the code, then lint it
lint:
    cargo fmt
    cargo clippy --all-targets -- -D warnings

# Run all that CI runs
ci:
    .ci/run
