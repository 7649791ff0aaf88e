// Changes to any field of any message, by reflection.
#include "test/fuzzers/Mutations.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <fstream>

namespace eddy::fuzz {
namespace {

using google::protobuf::Message;
using Field = google::protobuf::FieldDescriptor;

/// ONNX's own classes are protobuf's lite ones, which have no reflection.
struct Schema {
  Schema() {
    std::ifstream file(ONNX_DESCRIPTORS);
    google::protobuf::FileDescriptorSet files;
    files.ParseFromIstream(&file);
    model =
        factory.GetPrototype(pool.BuildFile(files.file(0))->FindMessageTypeByName("ModelProto"));
  }

  google::protobuf::DescriptorPool pool;
  google::protobuf::DynamicMessageFactory factory;
  const Message *model;
};

class FieldMutator : Dice {
public:
  FieldMutator(Message &whole, Random &random) : Dice(random) { collect(whole); }

  void run() {
    Message &message = *pick(messages);
    const auto *descriptor = message.GetDescriptor();
    const auto *reflection = message.GetReflection();
    const Field *field = oneIn(4) ? descriptor->field(below(descriptor->field_count()))
                                  : pick(presentFields(message));
    if (oneIn(12))
      return reflection->ClearField(&message, field);
    if (!field->is_repeated())
      return write(message, field);
    // Together these add, replace, drop or move an entry.
    if (!oneIn(3))
      write(message, field);
    int size = reflection->FieldSize(message, field);
    reflection->SwapElements(&message, field, below(size), size - 1);
    if (!oneIn(3))
      reflection->RemoveLast(&message, field);
  }

private:
  void collect(Message &message) {
    messages.push_back(&message);
    const auto *reflection = message.GetReflection();
    for (const Field *field : presentFields(message)) {
      if (field->message_type() && !field->is_repeated())
        collect(*reflection->MutableMessage(&message, field));
      else if (field->message_type())
        for (int index : llvm::seq(reflection->FieldSize(message, field)))
          collect(*reflection->MutableRepeatedMessage(&message, field, index));
    }
  }

  static std::vector<const Field *> presentFields(const Message &message) {
    std::vector<const Field *> fields;
    message.GetReflection()->ListFields(message, &fields);
    return fields;
  }

  /// Sets a field, or adds to a repeated one.
  void write(Message &message, const Field *field) {
    using Reflection = google::protobuf::Reflection;
    const Reflection *reflection = message.GetReflection();
    auto put = [&](auto set, auto add, auto value) {
      (reflection->*(field->is_repeated() ? add : set))(&message, field, value);
    };
    switch (field->cpp_type()) {
    case Field::CPPTYPE_INT32:
      return put(&Reflection::SetInt32, &Reflection::AddInt32, below(28));
    case Field::CPPTYPE_INT64:
      return put(&Reflection::SetInt64, &Reflection::AddInt64, oneIn(8) ? below(28) : integer());
    case Field::CPPTYPE_UINT64:
      return put(&Reflection::SetUInt64, &Reflection::AddUInt64, integer());
    case Field::CPPTYPE_FLOAT:
      return put(&Reflection::SetFloat, &Reflection::AddFloat, pick(kReals));
    case Field::CPPTYPE_DOUBLE:
      return put(&Reflection::SetDouble, &Reflection::AddDouble, pick(kReals));
    case Field::CPPTYPE_ENUM:
      return put(&Reflection::SetEnum, &Reflection::AddEnum,
                 field->enum_type()->value(below(field->enum_type()->value_count())));
    case Field::CPPTYPE_STRING:
      return put(&Reflection::SetString, &Reflection::AddString,
                 field->is_repeated() || oneIn(3) ? anyText()
                                                  : changed(reflection->GetString(message, field)));
    default:
      std::string bytes = likeOf(field);
      (field->is_repeated() ? reflection->AddMessage(&message, field)
                            : reflection->MutableMessage(&message, field))
          ->ParseFromString(bytes);
    }
  }

  /// The bytes of one of the model's messages that would fit the field, or of an empty one.
  std::string likeOf(const Field *field) {
    std::vector<Message *> alike;
    llvm::copy_if(messages, std::back_inserter(alike),
                  [&](Message *other) { return other->GetDescriptor() == field->message_type(); });
    return alike.empty() ? "" : pick(alike)->SerializeAsString();
  }

  /// Most often a name that the model uses elsewhere.
  std::string anyText() {
    const Message &message = *pick(messages);
    const Field *field = message.GetDescriptor()->FindFieldByName("name");
    return field ? message.GetReflection()->GetString(message, field) : changed("");
  }

  std::vector<Message *> messages;
};

} // namespace

void changeAnyField(onnx::ModelProto &model, Random &random) {
  static const Schema schema;
  google::protobuf::LogSilencer namesMayBeAnyBytes;
  std::unique_ptr<Message> copy(schema.model->New());
  copy->ParseFromString(model.SerializeAsString());
  FieldMutator(*copy, random).run();
  model.ParseFromString(copy->SerializeAsString());
}

} // namespace eddy::fuzz
