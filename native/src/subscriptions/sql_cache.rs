//! What runs have worked out for each SQL text. An entry holds for one epoch of the schema.

use std::sync::Arc;

use hashlink::LruCache;

use crate::platform::sync::Mutex;
use crate::sql::Sql;
use crate::tuning::CACHED_PLANS;

pub struct SqlCache<T>(Mutex<LruCache<Arc<Sql>, (u64, T)>>);

impl<T> Default for SqlCache<T> {
    fn default() -> Self {
        Self(Mutex::new(LruCache::new(CACHED_PLANS)))
    }
}

impl<T: Clone> SqlCache<T> {
    pub fn get(&self, sql: &Arc<Sql>, epoch: u64) -> Option<T> {
        let mut entries = self.0.lock();
        Some(entries.get(sql).filter(|it| it.0 == epoch)?.1.clone())
    }

    pub fn insert(&self, sql: &Arc<Sql>, epoch: u64, value: T) {
        self.0.lock().insert(sql.clone(), (epoch, value));
    }
}
