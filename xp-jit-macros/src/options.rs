//! What stands in an attribute's parentheses.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, TokenStreamExt, quote};
use syn::parse::Parser;
use syn::{Expr, ExprPath, Ident, Path, Result, Token};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Attribute {
    Kernel,
    Fuse,
    Device,
    Derive,
}

/// The C++ that stands for a function's body.
pub(crate) struct Foreign {
    pub code: Expr,
    /// Whether the devices other than GPUs run the body in Rust.
    pub needs_gpu: bool,
}

/// The path of the module in xp that generated code refers to. A function's expansion has it hundreds of times. It is kept as
/// single tokens, since each use of a `TokenStream` in `quote!` costs several calls into rustc.
pub(crate) struct Private(Vec<TokenTree>);

impl Private {
    fn within(root: &TokenStream) -> Self {
        Self(quote!(#root::__private).into_iter().collect())
    }
}

impl ToTokens for Private {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.iter().for_each(|token| tokens.append(token.clone()));
    }
}

pub(crate) struct Options {
    /// The path of the crate xp.
    pub root: TokenStream,
    pub private: Private,
    pub contract: bool,
    pub fast_math: bool,
    /// Whether the function's threads race on purpose.
    pub racy: bool,
    pub foreign: Option<Foreign>,
    /// The C++ that goes before that of `foreign`.
    pub preamble: Option<Expr>,
    /// The parameters that `grad(..)` names.
    pub grad: Vec<Ident>,
    /// The function that gives this one's gradient.
    pub rule: Option<ExprPath>,
    /// For one of xp's own functions: a closure that gives its operation.
    pub intrinsic: Option<Expr>,
}

impl Default for Options {
    fn default() -> Self {
        let root = quote!(::xp);
        Self {
            private: Private::within(&root),
            root,
            contract: false,
            fast_math: false,
            racy: false,
            foreign: None,
            preamble: None,
            grad: Vec::new(),
            rule: None,
            intrinsic: None,
        }
    }
}

impl Options {
    pub(crate) fn read(&mut self, tokens: TokenStream, of: Attribute) -> Result<()> {
        let parser = syn::meta::parser(|option| {
            let name = option.path.get_ident().map(ToString::to_string).unwrap_or_default();
            match (name.as_str(), of) {
                ("crate", _) => {
                    let root: Path = option.value()?.parse()?;
                    self.root = quote!(#root);
                    self.private = Private::within(&self.root);
                }
                ("contract", Attribute::Kernel | Attribute::Fuse) => self.contract = true,
                ("fast_math", Attribute::Kernel | Attribute::Fuse) => self.fast_math = true,
                ("racy", Attribute::Kernel | Attribute::Fuse) => self.racy = true,
                ("cpp" | "cuda", Attribute::Device) if self.foreign.is_some() => {
                    return Err(option.error("a function has either `cpp` or `cuda`, once"));
                }
                ("cpp" | "cuda", Attribute::Device) => {
                    self.foreign =
                        Some(Foreign { code: option.value()?.parse()?, needs_gpu: name == "cuda" });
                }
                ("preamble", Attribute::Device) => self.preamble = Some(option.value()?.parse()?),
                ("grad", Attribute::Fuse) => {
                    let usage = "name the parameters that get gradients, as in `grad(x, w)`";
                    if !option.input.peek(syn::token::Paren) {
                        return Err(option.error(usage));
                    }
                    let names;
                    syn::parenthesized!(names in option.input);
                    self.grad.extend(
                        names.parse_terminated(<Ident as syn::parse::Parse>::parse, Token![,])?,
                    );
                    if self.grad.is_empty() {
                        return Err(option.error(usage));
                    }
                }
                ("rule", Attribute::Fuse | Attribute::Device) => {
                    self.rule = Some(option.value()?.parse()?)
                }
                ("grad", Attribute::Kernel | Attribute::Device) => {
                    return Err(option.error(
                        "only a `#[fuse]` function has `grad`; it covers the `#[device]` functions that it calls",
                    ));
                }
                ("intrinsic", Attribute::Device) => self.intrinsic = Some(option.value()?.parse()?),
                ("contract" | "fast_math" | "racy", Attribute::Device) => {
                    return Err(option.error(
                        "put this option on the kernel; it covers all that the kernel calls",
                    ));
                }
                (_, Attribute::Kernel) => {
                    return Err(option.error(
                        "the options are `contract`, `fast_math`, `racy` and `crate = path`",
                    ));
                }
                (_, Attribute::Fuse) => {
                    return Err(option.error(
                        "the options are `grad(..)`, `rule = function`, `contract`, `fast_math`, `racy` and `crate = path`",
                    ));
                }
                (_, Attribute::Device) => {
                    return Err(
                        option.error("the options are `rule = function`, `cpp = text`, `cuda = text`, `preamble = text` and `crate = path`")
                    );
                }
                _ => return Err(option.error("the only option is `crate = path`")),
            }
            Ok(())
        });
        parser.parse2(tokens)?;
        match (&self.preamble, &self.foreign) {
            (Some(text), None) => {
                Err(syn::Error::new_spanned(text, "a preamble goes with `cpp` or `cuda`"))
            }
            _ => Ok(()),
        }
    }

    /// The variant of `Arithmetic` that the options ask for.
    pub(crate) fn arithmetic(&self) -> TokenStream {
        let private = &self.private;
        match (self.fast_math, self.contract) {
            (true, _) => quote!(#private::Arithmetic::FastMath),
            (false, true) => quote!(#private::Arithmetic::Contract),
            (false, false) => quote!(#private::Arithmetic::Exact),
        }
    }
}
