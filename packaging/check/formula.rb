# Runs a formula's own `install` and `test` blocks: ruby formula.rb FORMULA PREFIX
#
# This is not Homebrew. It has only the words that pmb's formula uses, so it finds a wrong address, checksum or file
# name, but nothing that Homebrew alone would object to.

require "digest"
require "fileutils"
require "open-uri"
require "pathname"
require "tmpdir"

class Pathname
  # Takes a file, or a file with its new name.
  def install(file)
    source, name = file.is_a?(Hash) ? file.first : [file, File.basename(file)]
    mkpath
    FileUtils.mv(source, self / name)
  end
end

class Formula
  IS_THIS_MACHINE = {
    macos: RUBY_PLATFORM.include?("darwin"),
    linux: RUBY_PLATFORM.include?("linux"),
    intel: RUBY_PLATFORM.include?("x86_64"),
    arm: RUBY_PLATFORM.match?(/arm64|aarch64/),
  }.freeze
  FOLDERS = {
    bin: "bin",
    man1: "share/man/man1",
    bash_completion: "etc/bash_completion.d",
    zsh_completion: "share/zsh/site-functions",
    fish_completion: "share/fish/vendor_completions.d",
  }.freeze

  class << self
    def fields
      @fields ||= {}
    end

    %i[desc homepage version license url sha256].each do |field|
      define_method(field) { |value| fields[field] = value }
    end

    IS_THIS_MACHINE.each do |kind, applies|
      define_method("on_#{kind}") { |&block| block.call if applies }
    end

    def test(&block)
      fields[:test] = block
    end
  end

  def initialize(keg)
    @keg = keg
  end

  FOLDERS.each { |name, path| define_method(name) { @keg / path } }

  def version
    self.class.fields.fetch(:version)
  end

  def system(*words)
    Kernel.system(*words.map(&:to_s)) or abort "#{words.join(" ")} failed"
  end

  def shell_output(command)
    printed = `#{command}`
    $?.success? ? printed : abort("#{command} failed")
  end

  def assert_match(wanted, text)
    abort "#{wanted} is missing from: #{text}" unless text.include?(wanted)
  end
end

file, prefix = ARGV.map { |argument| Pathname(argument) }
name = file.basename(".rb").to_s
load file
formula_class = Object.const_get(name.split("-").map(&:capitalize).join)
fields = formula_class.fields
formula = formula_class.new(prefix / "Cellar" / name / fields.fetch(:version))

Dir.mktmpdir do |stage|
  archive = URI.parse(fields.fetch(:url)).open(&:read)
  abort "the archive has the wrong checksum" unless Digest::SHA256.hexdigest(archive) == fields.fetch(:sha256)
  File.binwrite("#{stage}/archive", archive)
  formula.system "tar", "-xzf", "#{stage}/archive", "-C", stage, "--strip-components=1"
  Dir.chdir(stage) { formula.install }
end
(prefix / "bin").mkpath
FileUtils.ln_s(formula.bin.children, prefix / "bin")

Dir.mktmpdir do |home|
  ENV["HOME"] = home
  Dir.chdir(home) { formula.instance_exec(&fields.fetch(:test)) }
end
