<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-gputrace">
    <comment>gputrace trace</comment>
    <sub-class-of type="application/vnd.sqlite3"/>
    <icon name="gputrace-view"/>
    <glob pattern="*.gputrace"/>
  </mime-type>
</mime-info>
