//! The passes on the source tree that need to know the whole program's pointers or threads.

mod addresses;
mod callees;
mod dispatch;
mod far_calls;
mod paging;
mod promote_locals;
mod share_code;
mod sharing;
mod specialise;
mod static_locals;
mod tasks;
mod thread_locals;
mod threads;
mod updates;

pub use callees::resolve_callees;
pub use far_calls::add_far_entries;
pub use paging::add_page;
pub use promote_locals::promote_locals;
pub use share_code::share_code;
pub use sharing::{Marked, mark_shared};
pub use specialise::specialise;
pub use static_locals::make_locals_static;
pub use tasks::find_tasks;
pub use thread_locals::index_by_thread;
pub use threads::separate_threads;
