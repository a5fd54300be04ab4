//! The kernels' entry points. One table stamps out the GPU's functions and the host's list of them.

mod rules;
mod sweeps;
mod table;

pub use rules::Shipped;
pub use sweeps::*;
pub use table::*;

use core::marker::PhantomData;

/// Runs one thread, in a build with the emulator. The second argument points to the kernel's argument type.
pub type Emulate = Option<unsafe fn(&crate::args::Buffers, *const ())>;

/// A kernel, whatever its arguments.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    /// A tuned kernel may not use local memory.
    pub tuned: bool,
    pub args_bytes: usize,
    pub args_alignment: usize,
    /// A user's kernel brings its module. Ours are embedded in the host crate.
    pub ptx: Option<&'static str>,
    pub emulate: Emulate,
}

/// The kernels that take an `A`.
pub struct Table<A>(&'static [Entry], PhantomData<fn(A)>);

/// An entry that is known to take an `A`.
pub struct Kernel<A>(&'static Entry, PhantomData<fn(A)>);

impl<A> Table<A> {
    pub fn find(&self, name: &str) -> Option<Kernel<A>> {
        self.0.iter().find(|entry| entry.name == name).map(|entry| Kernel(entry, PhantomData))
    }
}

impl<A> Kernel<A> {
    pub fn entry(&self) -> &'static Entry {
        self.0
    }
}

macro_rules! kernels {
    ($($table:ident: $args:ty, tuned = $tuned:literal { $($name:ident = $body:expr;)* })*) => {
        $($(
            #[cfg(shipped)]
            #[unsafe(no_mangle)]
            unsafe extern "ptx-kernel" fn $name(buffers: $crate::args::Buffers, args: $args) {
                // SAFETY: the one function that launches kernels takes its arguments from a plan.
                unsafe { $body(&buffers, &args) }
            }
        )*)*

        $(pub static $table: super::Table<$args> = super::Table(&[$(super::Entry {
            name: stringify!($name),
            tuned: $tuned,
            args_bytes: size_of::<$args>(),
            args_alignment: align_of::<$args>(),
            ptx: None,
            emulate: cfg_select! {
                all(feature = "emulator", not(target_arch = "nvptx64")) => {
                    // SAFETY: a `Kernel` ties the entry to its argument type.
                    Some(|buffers, args| unsafe { $body(buffers, &*args.cast::<$args>()) })
                }
                _ => { None }
            },
        }),*], core::marker::PhantomData);)*

        /// Every kernel.
        pub fn all() -> impl Iterator<Item = &'static super::Entry> {
            [$($table.0),*].into_iter().flatten().chain(super::rules::all())
        }
    };
}
use kernels;
