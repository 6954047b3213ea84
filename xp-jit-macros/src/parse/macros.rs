//! The standard macros that device code has. A message's values go to the host, where Rust's own
//! `format!` makes the text.

use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote, quote_spanned};
use syn::parse::{ParseStream, Parser as _};
use syn::punctuated::Punctuated;
use syn::{Expr as Syntax, Lit, LitStr, Macro, Pat, Result, Token};

use super::{Parser, refuse};
use crate::holes::holes;
use crate::names::hidden;
use crate::tree::{Node, statement};

pub(super) fn arguments(call: &Macro) -> Result<Vec<Syntax>> {
    let list = call.parse_body_with(Punctuated::<Syntax, Token![,]>::parse_terminated)?;
    Ok(list.into_iter().collect())
}

pub(super) fn text(syntax: &Syntax) -> Option<LitStr> {
    match syntax {
        Syntax::Group(inner) => text(&inner.expr),
        Syntax::Lit(syn::ExprLit { lit: Lit::Str(text), .. }) => Some(text.clone()),
        _ => None,
    }
}

/// The format among `args`, and the others.
fn message(args: &[Syntax], at: Span) -> Result<(LitStr, &[Syntax])> {
    let Some((first, rest)) = args.split_first() else { return Ok((LitStr::new("", at), args)) };
    match text(first) {
        Some(format) => Ok((format, rest)),
        None => refuse(first, "in device code the format must be a string literal"),
    }
}

/// The names that a format refers to, as in `{x}` and `{:width$}`.
fn captured(format: &str) -> Vec<&str> {
    let (mut names, mut rest) = (Vec::new(), format);
    while let Some((_, inside)) = rest.split_once('{') {
        if let Some(after) = inside.strip_prefix('{') {
            rest = after;
            continue;
        }
        let (field, after) = inside.split_once('}').unwrap_or((inside, ""));
        let (value, style) = field.split_once(':').unwrap_or((field, ""));
        let counts = style.split_inclusive('$').filter_map(|part| {
            let word = part
                .strip_suffix('$')?
                .rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                .next()?;
            Some(word.trim_start_matches('0'))
        });
        names.extend(
            counts.chain([value.trim()]).filter(|name| syn::parse_str::<Ident>(name).is_ok()),
        );
        rest = after;
    }
    names.sort_unstable();
    names.dedup();
    names
}

/// A heading, and after a colon the user's format, if there is one.
fn headed(heading: &str, format: &LitStr, ending: &str) -> LitStr {
    let own = format.value();
    let colon = if heading.is_empty() || own.is_empty() { "" } else { ": " };
    LitStr::new(&format!("{heading}{colon}{own}{ending}"), format.span())
}

impl Parser<'_> {
    pub(super) fn invocation(&mut self, syntax: &mut Syntax) -> Result<Node> {
        let Syntax::Macro(syn::ExprMacro { mac: call, .. }) = &*syntax else {
            unreachable!("it is a macro")
        };
        let last = &call.path.segments.last().expect("a path has a segment").ident;
        let (name, at) = (last.to_string(), last.span());
        let expanded = match name.as_str() {
            "cfg" | "line" => return Ok(self.constant(syntax)),
            "print" | "println" | "panic" | "unreachable" | "todo" | "unimplemented" => {
                let args = arguments(call)?;
                let (format, rest) = message(&args, at)?;
                let heading = match name.as_str() {
                    "unreachable" => "unreachable code was reached",
                    "todo" | "unimplemented" => "not implemented",
                    "panic" if args.is_empty() => "`panic!` was called",
                    _ => "",
                };
                let format = headed(heading, &format, if name == "println" { "\n" } else { "" });
                return self.report(syntax, &format, rest.to_vec(), !name.starts_with("print"), at);
            }
            "assert" | "assert_eq" | "assert_ne" => assertion(&name, &arguments(call)?, at)?,
            "debug_assert" | "debug_assert_eq" | "debug_assert_ne" => {
                let assertion = assertion(&name["debug_".len()..], &arguments(call)?, at)?;
                quote_spanned!(at=> if ::core::cfg!(debug_assertions) { #assertion })
            }
            "matches" => {
                let parts = |input: ParseStream| {
                    let (subject, _): (Syntax, Token![,]) = (input.parse()?, input.parse()?);
                    let pattern = Pat::parse_multi_with_leading_vert(input)?;
                    let guard =
                        input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Syntax>());
                    let guard = guard.transpose()?.into_iter();
                    input.parse::<Option<Token![,]>>()?;
                    Ok(
                        quote_spanned!(at=> match (#subject) { #pattern #(if #guard)* => true, _ => false }),
                    )
                };
                parts.parse2(call.tokens.clone())?
            }
            _ => {
                return refuse(
                    &call.path,
                    "device code has only the macros for assertions, panics and printing, `matches!` and `cfg!`; \
                     write this one out, or as a `#[device]` function",
                );
            }
        };
        *syntax = syn::parse2(quote_spanned!(at=> (#expanded)))?;
        self.onward(syntax)
    }

    fn report(
        &mut self,
        syntax: &mut Syntax,
        format: &LitStr,
        mut args: Vec<Syntax>,
        fails: bool,
        at: Span,
    ) -> Result<Node> {
        let named = |arg: &Syntax| match arg {
            Syntax::Assign(assign) => Some(assign.left.to_token_stream()),
            _ => None,
        };
        for name in captured(&format.value()) {
            if !args.iter().filter_map(named).any(|given| given.to_string() == name) {
                let name = Ident::new(name, format.span());
                args.push(syn::parse_quote!(#name = #name));
            }
        }
        let reader = hidden("reader", at);
        let [mut copies, mut readers, mut formatted] = [const { Vec::<TokenStream>::new() }; 3];
        let mut values = Vec::new();
        for arg in args {
            let name = named(&arg).map(|name| quote!(#name =));
            let mut value = if let Syntax::Assign(assign) = arg { *assign.right } else { arg };
            if let Some(text) = text(&value) {
                copies.push(quote!(#name #text));
                formatted.push(quote!(#name #text));
                continue;
            }
            let place = syn::spanned::Spanned::span(&value);
            values.push(self.value(&mut value)?);
            let probe = self.probe(&mut value, place);
            let read = hidden(&format!("read{}", readers.len()), place);
            copies.push(quote!(#name #value));
            let holes = holes(place);
            readers.push(quote_spanned!(read.span()=> let #read = #holes.reader(#probe);));
            formatted.push(quote_spanned!(place=> #name #reader.next(#read)));
        }
        let (private, holes, text) = (self.private, holes(at), format.value());
        let (kind, ending) = if fails {
            (quote!(Fail), quote!(#private::never()))
        } else {
            (quote!(Print), quote!())
        };
        let message = self.holes.add(quote!({
            #(#readers)*
            #holes.message(#text, move |#reader| ::std::format!(#format #(, #formatted)*));
        }));
        // A format can decide a type: a width is a `usize`.
        *syntax =
            Syntax::Verbatim(quote!(({ ::core::format_args!(#format #(, #copies)*); #ending })));
        Ok(statement(quote!(#kind(#message, &[#(#values),*])), at))
    }
}

/// An assertion, written with `if` and `panic!`.
fn assertion(name: &str, args: &[Syntax], at: Span) -> Result<TokenStream> {
    let panic = quote_spanned!(at=> panic);
    match (name, args) {
        ("assert", [test, others @ ..]) => {
            let (format, rest) = message(others, at)?;
            let shown = test.to_token_stream().to_string().replace('{', "{{").replace('}', "}}");
            let heading = if others.is_empty() {
                format!("assertion failed: {shown}")
            } else {
                String::new()
            };
            let format = headed(&heading, &format, "");
            Ok(quote_spanned!(at=> if (#test) {} else { #panic!(#format #(, #rest)*) }))
        }
        (_, [first, second, others @ ..]) if name != "assert" => {
            let (format, rest) = message(others, at)?;
            let op =
                if name == "assert_eq" { quote_spanned!(at=> ==) } else { quote_spanned!(at=> !=) };
            let format = headed(
                &format!("assertion `left {op} right` failed"),
                &format,
                " (left: {xp_left:?}, right: {xp_right:?})",
            );
            let [left, right] = ["xp_left", "xp_right"].map(|name| hidden(name, at));
            Ok(quote_spanned!(at=> match (#first, #second) {
                (#left, #right) => if #left #op #right {} else {
                    #panic!(#format #(, #rest)*, xp_left = #left, xp_right = #right)
                }
            }))
        }
        _ => Err(syn::Error::new(at, "this assertion lacks an argument")),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_names_in_a_format_are_found() {
        let format = "{{a}} {} {0} {b} {c:>0width$.digits$e} {:1$} {b:?} {{{d}}}";
        assert_eq!(super::captured(format), ["b", "c", "d", "digits", "width"]);
    }
}
