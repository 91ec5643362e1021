//! Connecting to a database, and bringing its schema up to date.

use std::fs;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::{Backend, Store, StoreError};

/// Applied in order. The table `migrations` has a row for each that a store has had.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/0001_initial.sql")];
/// Migrations are written for PostgreSQL. SQLite has other words for these.
const SQLITE_WORDS: [(&str, &str); 3] =
    [("BYTEA", "BLOB"), ("DOUBLE PRECISION", "REAL"), ("COLLATE \"C\"", "")];
const SQLITE_SETUP: &str = "PRAGMA busy_timeout = 60000; PRAGMA journal_mode = WAL";
/// Shorter than a client's patience, so that it hears why a request failed.
const CONNECT_TIMEOUT: Duration = Duration::from_secs(6);

impl Store {
    /// Opens the database at `url`, or else the SQLite file in `home`.
    pub async fn open(home: &Path, url: Option<&str>) -> Result<Self, StoreError> {
        let failed = |cause: String| StoreError::Open { home: home.to_owned(), cause };
        fs::create_dir_all(home.join("locks")).map_err(|error| failed(error.to_string()))?;
        sqlx::any::install_default_drivers();
        match url.map(|url| (url, url.split_once(':'))) {
            None => {
                Self::sqlite(home, &home.join("tercet.db")).await.map_err(|error| match error {
                    StoreError::Connect { cause, .. } => failed(cause),
                    other => other,
                })
            }
            Some((_, Some(("sqlite", path)))) if !path.is_empty() => {
                Self::sqlite(home, Path::new(path.strip_prefix("//").unwrap_or(path))).await
            }
            Some((url, Some(("postgres" | "postgresql", _)))) => Self::postgres(home, url).await,
            Some(_) => Err(StoreError::BadAddress),
        }
    }

    async fn sqlite(home: &Path, file: &Path) -> Result<Self, StoreError> {
        let place = file.display().to_string();
        let failed = |cause: String| StoreError::Connect { place: place.clone(), cause };
        // Switching a new file to WAL does not wait for other processes, so take turns.
        let turn = fs::File::create(file.with_added_extension("lock"))
            .map_err(|error| failed(error.to_string()))?;
        let turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn)).await;

        let url = format!("sqlite:{}?mode=rwc", utf8_percent_encode(&place, NON_ALPHANUMERIC));
        let options = AnyPoolOptions::new().max_connections(4).after_connect(|connection, _| {
            Box::pin(async { sqlx::raw_sql(SQLITE_SETUP).execute(connection).await.map(drop) })
        });
        // A pool would retry in silence, and then blame a timeout.
        let mut first =
            AnyConnection::connect(&url).await.map_err(|error| failed(error.to_string()))?;
        sqlx::raw_sql(SQLITE_SETUP)
            .execute(&mut first)
            .await
            .map_err(|error| failed(error.to_string()))?;
        migrate(first, Backend::Sqlite, &place).await?;
        drop(turn);
        let pool = options.connect_lazy(&url)?;
        Ok(Self { pool, backend: Backend::Sqlite, home: home.to_owned() })
    }

    async fn postgres(home: &Path, url: &str) -> Result<Self, StoreError> {
        // The address may hold a password, before the host or after the database.
        let parsed = url::Url::parse(url).map_err(|_| StoreError::BadAddress)?;
        let port = parsed.port().map(|port| format!(":{port}")).unwrap_or_default();
        let place = format!("{}{port}{}", parsed.host_str().unwrap_or_default(), parsed.path());
        let failed = |cause: String| StoreError::Connect { place: place.clone(), cause };
        let mut first = tokio::time::timeout(CONNECT_TIMEOUT, AnyConnection::connect(url))
            .await
            .map_err(|_| failed("it did not answer".to_owned()))?
            .map_err(|error| failed(error.to_string()))?;
        let setting = sqlx::query_scalar("SELECT current_setting('server_encoding')");
        let encoding: String = setting.fetch_one(&mut first).await?;
        if !matches!(encoding.as_str(), "UTF8" | "SQL_ASCII") {
            return Err(failed(format!(
                "its encoding is {encoding}, which cannot hold every text"
            )));
        }
        migrate(first, Backend::Postgres, &place).await.map_err(|error| match error {
            StoreError::Database(sqlx::Error::Database(error)) => {
                failed(error.message().to_owned())
            }
            other => other,
        })?;
        let options = AnyPoolOptions::new().max_connections(16).acquire_timeout(CONNECT_TIMEOUT);
        Ok(Self {
            pool: options.connect_lazy(url)?,
            backend: Backend::Postgres,
            home: home.to_owned(),
        })
    }
}

async fn migrate(
    mut connection: AnyConnection,
    backend: Backend,
    place: &str,
) -> Result<(), StoreError> {
    let count = || sqlx::query_scalar::<_, i64>("SELECT count(*) FROM migrations");
    if count().fetch_one(&mut connection).await.ok() != Some(MIGRATIONS.len() as i64) {
        let mut transaction = connection.begin().await?;
        if backend == Backend::Postgres {
            // The number is arbitrary: it only has to be the same in every process.
            sqlx::raw_sql("DO $$ BEGIN PERFORM pg_advisory_xact_lock(7700); END $$")
                .execute(&mut *transaction)
                .await?;
        }
        sqlx::raw_sql("CREATE TABLE IF NOT EXISTS migrations (version BIGINT PRIMARY KEY)")
            .execute(&mut *transaction)
            .await?;
        let applied = count().fetch_one(&mut *transaction).await?;
        let pending =
            MIGRATIONS.get(applied as usize..).ok_or_else(|| StoreError::TooNew(place.into()))?;
        for (version, migration) in (applied + 1..).zip(pending) {
            let mut script = format!("{migration} INSERT INTO migrations VALUES ({version})");
            if backend == Backend::Sqlite {
                script = SQLITE_WORDS
                    .iter()
                    .fold(script, |script, (theirs, its)| script.replace(theirs, its));
            }
            sqlx::raw_sql(AssertSqlSafe(script)).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
    }
    Ok(connection.close().await?)
}
