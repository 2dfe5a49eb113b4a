//! What is known about CUDA functions by name: whose they are, and what the table says of them.

use super::Api;
use super::table::cuda_table;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Library {
    Driver,
    Runtime,
    Cublas,
}

impl Library {
    pub fn of(function: &str) -> Self {
        if function.starts_with("cublas") {
            Self::Cublas
        } else if function.starts_with("cuda") {
            Self::Runtime
        } else {
            Self::Driver
        }
    }

    pub fn api(self) -> Api {
        if self == Self::Cublas { Api::Cublas } else { Api::Cuda }
    }
}

pub(crate) const RETAIN: &str = "cuDevicePrimaryCtxRetain";

/// A row of the table.
pub(crate) struct Function {
    symbol: &'static str,
    pub parameters: &'static [Parameter],
    /// The function that frees what this one makes.
    pub undo: Option<&'static str>,
}

/// A parameter's mark in the table, with its type in C.
#[derive(Clone, Copy)]
pub(crate) enum Parameter {
    Plain,
    Result(&'static str),
    Pointer(&'static str),
    Enum(&'static str),
}

macro_rules! parameter {
    (_) => {
        Parameter::Plain
    };
    ([$c_type:literal]) => {
        Parameter::Result($c_type)
    };
    (($c_type:literal)) => {
        Parameter::Pointer($c_type)
    };
    ({$c_type:literal}) => {
        Parameter::Enum($c_type)
    };
}

macro_rules! describe {
    (
        functions { $($module:ident::$symbol:ident($($mark:tt)*) $(=> $undo:ident)?;)* }
        constants { $($($segment:ident)::+;)* }
    ) => {
        const FUNCTIONS: &[Function] = &[$(Function {
            symbol: stringify!($symbol),
            parameters: &[$(parameter!($mark)),*],
            undo: [$(stringify!($undo))?].first().copied(),
        }),*];

        /// Each constant's path in the bindings, which ends in its name.
        const CONSTANTS: &[&[&str]] = &[$(&[$(stringify!($segment)),+]),*];
    };
}

cuda_table!(describe);

/// A symbol as it is written in C.
pub(crate) fn c_name(symbol: &str) -> &str {
    symbol.strip_suffix("_v2").unwrap_or(symbol)
}

impl Function {
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| c_name(function.symbol) == name)
    }
}

pub(crate) fn is_constant(name: &str) -> bool {
    CONSTANTS.iter().any(|path| path.last() == Some(&name))
}
