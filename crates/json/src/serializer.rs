//! Serde's data model as tokens.

use std::fmt::Display;

use serde::ser::{self, Serialize, SerializeMap, Serializer};

use crate::Unwritable;
use crate::writer::Writer;

type Written<T = ()> = Result<T, Unwritable>;

impl ser::Error for Unwritable {
    fn custom<T: Display>(_: T) -> Self {
        Unwritable
    }
}

macro_rules! numbers {
    ($($method:ident: $type:ty => $token:ident,)*) => {$(
        fn $method(self, number: $type) -> Written {
            self.$token(number.into());
            Ok(())
        }
    )*};
}

impl Serializer for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeStructVariant = Self;

    numbers! {
        serialize_i8: i8 => signed,
        serialize_i16: i16 => signed,
        serialize_i32: i32 => signed,
        serialize_i64: i64 => signed,
        serialize_u8: u8 => unsigned,
        serialize_u16: u16 => unsigned,
        serialize_u32: u32 => unsigned,
        serialize_u64: u64 => unsigned,
        serialize_f64: f64 => float,
    }

    /// Widening it would change its digits.
    fn serialize_f32(self, _: f32) -> Written {
        Err(Unwritable)
    }

    fn serialize_bool(self, truth: bool) -> Written {
        self.literal(Some(truth));
        Ok(())
    }

    fn serialize_char(self, character: char) -> Written {
        self.serialize_str(character.encode_utf8(&mut [0; 4]))
    }

    fn serialize_str(self, text: &str) -> Written {
        self.string(text);
        Ok(())
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Written {
        self.collect_seq(bytes)
    }

    fn serialize_none(self) -> Written {
        self.serialize_unit()
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Written {
        self.literal(None);
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Written {
        self.serialize_unit()
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Written {
        self.serialize_str(variant)
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Written {
        value.serialize(self)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Written {
        self.open('{');
        self.field(variant);
        value.serialize(&mut *self)?;
        SerializeMap::end(self)
    }

    fn serialize_seq(self, _: Option<usize>) -> Written<Self> {
        self.open('[');
        Ok(self)
    }

    fn serialize_tuple(self, _: usize) -> Written<Self> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_struct(self, _: &str, _: usize) -> Written<Self> {
        self.serialize_seq(None)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Written<Self> {
        self.open('{');
        self.field(variant);
        self.serialize_seq(None)
    }

    fn serialize_map(self, _: Option<usize>) -> Written<Self> {
        self.open('{');
        Ok(self)
    }

    fn serialize_struct(self, _: &str, _: usize) -> Written<Self> {
        self.serialize_map(None)
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &'static str, _: usize) -> Written<Self> {
        self.open('{');
        self.field(variant);
        self.serialize_map(None)
    }
}

macro_rules! lists {
    ($($kind:ident::$method:ident closes $($bracket:literal)+;)*) => {$(
        impl ser::$kind for &mut Writer<'_> {
            type Ok = ();
            type Error = Unwritable;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Written {
                item.serialize(&mut **self)
            }

            fn end(self) -> Written {
                $(self.close($bracket);)+
                Ok(())
            }
        }
    )*};
}

lists! {
    SerializeSeq::serialize_element closes ']';
    SerializeTuple::serialize_element closes ']';
    SerializeTupleStruct::serialize_field closes ']';
    SerializeTupleVariant::serialize_field closes ']' '}';
}

macro_rules! structs {
    ($($kind:ident closes $($bracket:literal)+;)*) => {$(
        impl ser::$kind for &mut Writer<'_> {
            type Ok = ();
            type Error = Unwritable;

            fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Written {
                self.field(key);
                value.serialize(&mut **self)
            }

            fn end(self) -> Written {
                $(self.close($bracket);)+
                Ok(())
            }
        }
    )*};
}

structs! {
    SerializeStruct closes '}';
    SerializeStructVariant closes '}' '}';
}

impl SerializeMap for &mut Writer<'_> {
    type Ok = ();
    type Error = Unwritable;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Written {
        let start = self.position();
        key.serialize(&mut **self)?;
        self.make_key(start)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Written {
        value.serialize(&mut **self)
    }

    fn end(self) -> Written {
        self.close('}');
        Ok(())
    }
}
